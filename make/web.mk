.PHONY: browser

tools: browser

browser:
	scripts/install-browser
