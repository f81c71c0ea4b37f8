"""What a kernel does for someone who is typing AXON: findings for the extension, and completion for any front end."""
