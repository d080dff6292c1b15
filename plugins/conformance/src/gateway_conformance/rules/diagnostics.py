"""Rules about pushed and pulled diagnostics. Old versions and files that are not open are both legal."""

from gateway_conformance.engine.mirror import identity
from gateway_conformance.engine.session import Message, dig
from gateway_conformance.rule import Fault, Faults, error, results, warning
from gateway_conformance.spec.shapes import shown


@warning("textDocument_publishDiagnostics", "textDocument/publishDiagnostics")
def diagnostics_version_unknown(m: Message) -> Faults:
    """Diagnostics are for a version that their open document has not reached.

    Versions come from the client. One that compares them will drop these diagnostics, or all later ones.
    """
    name, version = identity(m.params["uri"]), m.params.get("version")
    if version is not None and name in m.session.documents and version > m.session.newest.get(name, version):
        yield Fault(f"the document has never had version {version}", m.params, "version")


@error("textDocument_diagnostic", *results("diagnostic"))
def unchanged_without_previous_result(m: Message) -> Faults:
    """A report says "unchanged" although the request named no previous result.

    The client has nothing that could be unchanged, and shows no diagnostics.
    """
    if m.result["kind"] == "unchanged" and "previousResultId" not in m.params:
        yield Fault("the request had no `previousResultId`", m.result, "kind")


@warning("textDocument_diagnostic", *results("diagnostic"))
def undeclared_related_documents(m: Message) -> Faults:
    """A report covers related documents although the client did not declare `relatedDocumentSupport`.

    Their diagnostics are lost.
    """
    if m.result.get("relatedDocuments") and m.session.lacks(path := "textDocument.diagnostic.relatedDocumentSupport"):
        yield Fault(f"the client did not declare `{path}`", m.result, "relatedDocuments")


@warning("diagnostic", "Diagnostic")
def undeclared_markup_message(m: Message) -> Faults:
    """A diagnostic's message is markup although the client did not declare `markupMessageSupport`.

    The client expects a string.
    """
    if m.sender == "server" and m.session.lacks(path := "textDocument.diagnostic.markupMessageSupport"):
        for diagnostic in m.structures["Diagnostic"]:
            if type(diagnostic["message"]) is dict:
                yield Fault(f"the client did not declare `{path}`", diagnostic, "message")


@warning("textDocument_diagnostic", "textDocument/diagnostic", "workspace/diagnostic")
def diagnostic_identifier_unknown(m: Message) -> Faults:
    """A pull names another provider than the one that the server declared.

    `identifier` repeats the provider's own. A server with several cannot tell which is meant.
    """
    declared, asked = dig(m.session.server, "diagnosticProvider"), m.params.get("identifier")
    if (
        type(declared) is dict
        and "identifier" in declared
        and asked not in (None, declared["identifier"])
        and "textDocument/diagnostic" not in m.session.ever_registered
    ):
        yield Fault(f"the server's identifier is {shown(declared['identifier'])}", m.params, "identifier")
