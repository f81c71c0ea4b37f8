"""What a program will do, in words and as a drawing."""
