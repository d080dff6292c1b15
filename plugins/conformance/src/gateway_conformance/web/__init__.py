"""The traffic page. `feed` keeps what it shows, `routes` serves it, `console` is its client, `serving` starts it."""
