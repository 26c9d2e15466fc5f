"""What people do with projects, from the browser or the command line."""
