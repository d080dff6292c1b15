.PHONY: browser

tools: browser

# The traffic page is tested in whichever `chromium` is on PATH.
browser:
	@command -v chromium >/dev/null || scripts/install-debian chromium fonts-dejavu-core
