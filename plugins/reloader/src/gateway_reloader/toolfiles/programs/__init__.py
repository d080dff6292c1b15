"""What runs inside the workers, under the project's own interpreter: the standard library only, of Python 3.9 or later.

A worker speaks JSON-RPC in lines on its stdin and stdout, which it first moves out of the tools' reach.

| Message | Means |
|---|---|
| request `load {path, root}` | Run this tool file. The result is `{tools}`, or `{failure, kind}`. Sent once. |
| request `call {name, arguments, key}` | The result is `{text}`, or `{failure}`. |
| request `stop {key}` | Interrupt that call. Answered once it has ended, so perhaps never. |
| notification `read {path, digest}` | From the worker, before it runs the code in a file. The digest is SHA-1. |
| the same, with a null digest | An import looked for this file, which is not there. |
"""
