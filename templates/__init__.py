"""One Jinja template per target."""
