"""Writing the gateway into other programs' settings: agents', editors' and systemd's."""
