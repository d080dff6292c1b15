"""The modes that talk to a running editor or server. All of them are judged by a `Recorder`."""
