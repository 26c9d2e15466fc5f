"""Training and selection, in a process that talks to the server only through the database."""
