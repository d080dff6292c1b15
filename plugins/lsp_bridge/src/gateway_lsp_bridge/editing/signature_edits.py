"""The edits of a change of signature: of each parameter list, and of each call."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from gateway.api import GatewayError, Parameter, Signature, Signatures
from gateway_lsp_bridge.editing import argument_lists
from gateway_lsp_bridge.editing.argument_lists import Passed, Unsure
from gateway_lsp_bridge.editing.parameter_lists import BY_NAME, Change, by_name, carried_over, of_kind, taking_arguments
from gateway_lsp_bridge.editing.splices import Splices
from gateway_lsp_bridge.symbols.invocations import Invocations, Site
from gateway_lsp_bridge.symbols.overrides import Name
from gateway_lsp_bridge.symbols.sheets import Sheets


class Rewrite(msgspec.Struct, frozen=True):
    site: Site
    passed: Sequence[Passed]
    doubt: str
    """Why this rewrite needs the caller's consent. Empty if it is sure."""


class SignatureEdits:
    """The edits that give the signature at `home` the parameters `listed`, which include its receiver and marks."""

    def __init__(
        self, sheets: Sheets, found: Invocations, home: Name, listed: Sequence[Parameter], values: Mapping[str, str]
    ) -> None:
        self._sheets, self._found, self._values = sheets, found, values
        self._own, self._language = found.signatures[home], self._reader(home)
        has_receiver = bool(self._own.receiver)
        self.change = Change(
            *(taking_arguments(each, has_receiver=has_receiver) for each in (self._own.parameters, listed))
        )
        self.changes, self._lists = {home: self.change}, {home: listed}
        self.misfits: dict[Name, str] = {}
        """The signatures that cannot follow, each with the reason."""
        for name, other in found.signatures.items():
            try:
                if name != home:
                    self._follow(name, other)
            except GatewayError as error:
                self.misfits[name] = str(error)
        is_harmless = self.keeps_calls and not (self._language.drops_extra_arguments and self.change.added)
        self.doubts = {} if is_harmless else dict(found.doubts)
        """The places that may call it, and cannot be rewritten."""
        self.rewrites: list[Rewrite] = []
        for site in found.sites:
            try:
                self.rewrites += filter(None, [self._rewrite(site)])
            except Unsure as error:
                if not is_harmless:
                    self.doubts[site.name] = site.doubt or str(error)

    @property
    def keeps_calls(self) -> bool:
        return self.change.keeps_calls and not self._values

    def drops(self, name: Name) -> bool:
        """Whether a place lies in an argument that a sure call loses."""
        for each in (it for it in self.rewrites if it.site.name[0] == name[0] and not it.doubt):
            kept = {it.value for it in each.passed}
            lost = (it.span for index, it in enumerate(each.site.call.arguments) if index not in kept)
            if any(start <= name[1] - each.site.start < end for start, end in lost):
                return True
        return False

    def splices(self, rewrites: Sequence[Rewrite]) -> dict[Path, Splices]:
        paths = [*(name[0] for name in self._lists), *(each.site.name[0] for each in rewrites)]
        files = {path: Splices(self._sheets[path].text) for path in paths}
        for each in sorted(rewrites, key=lambda it: it.site.call.brackets[1] - it.site.call.brackets[0]):
            self._put_call(files[each.site.name[0]], each)
        for name, listed in self._lists.items():
            old, own = self._found.signatures[name], files[name[0]]
            indexes = {each.name: index for index, each in enumerate(old.parameters)}
            texts = {own.text.string[slice(*span)]: own.within(span) for span in old.items}
            items = [(indexes.get(each.name), texts.get(each.text, each.text)) for each in listed]
            if [each.text for each in listed] != [each.text for each in old.parameters]:
                own.put(old.brackets, self._reader(name).facts.relisted(old.brackets, old.items, items))
        return files

    def _reader(self, name: Name) -> Signatures:
        reader = self._found.reader(name[0])
        assert reader
        return reader

    def _follow(self, name: Name, other: Signature) -> None:
        change, reader = carried_over(self.change, other), self._reader(name)
        receiver = list(other.parameters[: bool(other.receiver)])
        if receiver and of_kind(change.new, "positional"):
            receiver = [msgspec.structs.replace(receiver[0], kind="positional")]
        listed = reader.marked([*receiver, *change.new])
        if not other.allows_defaults:
            listed = [msgspec.structs.replace(each, text=each.without_default or each.text) for each in listed]
        text = ", ".join(each.text for each in listed)
        try:
            reader.parameters(text)
        except GatewayError as error:
            raise GatewayError(f"it would be `({text})`, and {error}") from None
        self.changes[name], self._lists[name] = change, listed

    def _rewrite(self, site: Site) -> Rewrite | None:
        """A call's new arguments. None if it stays as it is, or is another function's."""
        is_unbound = site.passes_receiver and self._own.receiver == "instance"
        count = site.call.leading + is_unbound
        first, arguments = site.call.arguments[:count], site.call.arguments[count:]
        if len(first) < count or any(each.spreads or each.name for each in first):
            raise Unsure("its receiver is not passed by position")
        is_lenient = self._language.drops_extra_arguments
        for change in self.changes.values():
            if (given := argument_lists.bound(change, arguments, is_lenient=is_lenient)) is not None:
                break
        else:
            if site.doubt and not is_lenient:
                return None
            raise Unsure("its arguments do not fit the parameters")
        lists = [by_name(of_kind(each.new, *BY_NAME)) for each in self.changes.values()]
        nameable = [each.name for each in change.new if all(each.name in own for own in lists)]
        passed = argument_lists.rearranged(
            change, arguments, given, self._values_at(site), nameable, type(self._language)
        )
        if passed == [Passed(index, each.name) for index, each in enumerate(arguments)]:
            return None
        doubt = site.doubt or argument_lists.side_effect(arguments, passed)
        shifted = (Passed(it.value + len(first), it.name) if isinstance(it.value, int) else it for it in passed)
        return Rewrite(site, [*map(Passed, range(len(first))), *shifted], doubt)

    def _values_at(self, site: Site) -> Mapping[str, str]:
        """The values of new parameters at one call. Within the function or an override, its own are passed on."""
        for (path, at), change in self.changes.items():
            signature = self._found.signatures[path, at]
            if path == site.name[0] and signature.brackets[1] <= site.name[1] < signature.span[1]:
                return {
                    **self._values,
                    **{it.name: it.name for it in change.added if it.name in self._values and it.binds == [it.name]},
                }
        return self._values

    def _put_call(self, splices: Splices, rewrite: Rewrite) -> None:
        site, items = rewrite.site, list[tuple[int | None, str]]()

        def code(span: tuple[int, int]) -> str:
            return splices.within((site.start + span[0], site.start + span[1]))

        for each in rewrite.passed:
            old = site.call.arguments[each.value] if isinstance(each.value, int) else None
            if old and old.name == each.name:
                text = code(old.span)
            else:
                text = code(old.value) if old else str(each.value)
                text = self._language.named(each.name, text) if each.name else text
            items.append((each.value if isinstance(each.value, int) else None, text))
        start, end = site.call.brackets
        new = site.facts.relisted((start, end), [each.span for each in site.call.arguments], items)
        splices.put((site.start + start, site.start + end), new)
