"""What each editor does in every scenario. A step is over when its effect has been seen."""

import contextlib
import json


def asking(editor, step, method, wanted):
    """Repeat a step until the server's answer holds a text: one that is still loading answers with nothing."""

    def attempt():
        mark = editor.traffic.mark()
        step()
        response = editor.until(lambda: editor.traffic.response(f"textDocument/{method}", mark))
        editor.dismiss()
        return wanted in json.dumps(response.get("result"), ensure_ascii=False)

    editor.until(attempt)


def opening(editor):
    editor.until(lambda: editor.traffic.sent("client", "textDocument/didOpen"))
    editor.until(lambda: editor.sample.main in editor.file())


def looking_up(editor, hover, completion, definition):
    """Hover, completion and definition, at the call that follows the emoji."""
    line, column = editor.sample.place("total(")
    for step, method, wanted in [
        (editor.hover, "hover", hover),
        (editor.complete, "completion", completion),
        (editor.define, "definition", definition),
    ]:
        asking(editor, lambda step=step: (editor.go(line, column + 2), step()), method, wanted)
    editor.until(lambda: definition in editor.file())
    editor.visit(editor.sample.main)
    editor.until(lambda: editor.sample.main in editor.file())


def typing(editor, text):
    """Type a line below the call, and wait until the server has been told. Returns the line's number."""
    line, mark = editor.sample.place("total(")[0], editor.traffic.mark()
    editor.type_below(line, text)
    editor.until(lambda: text[-3:] in typed_since(editor, mark))
    return line + 1


def typed_since(editor, mark):
    changes = editor.traffic.sent("client", "textDocument/didChange", mark)
    return "".join(change["text"] for message in changes for change in message["params"]["contentChanges"])


def acting(editor, place, title):
    mark = editor.traffic.mark()
    asking(editor, lambda: (editor.go(*place), editor.act(title)), "codeAction", title)
    editor.until(lambda: typed_since(editor, mark))


def saving(editor, *wanted):
    def is_saved():
        with contextlib.suppress(FileNotFoundError):  # Helix moves the old file away before it writes.
            saved = (editor.root / editor.sample.main).read_bytes()
            return all(text.encode() in saved for text in wanted)
        return False

    editor.save()
    editor.until(is_saved)


def showing(editor, problem):
    editor.until(lambda: problem in editor.problems())
