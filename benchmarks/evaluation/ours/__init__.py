"""The application on axon-nb."""
