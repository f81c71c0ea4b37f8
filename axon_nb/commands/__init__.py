"""What the magics and the command line do. They parse arguments, call the session, and display."""
