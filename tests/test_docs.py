"""The docs say what the product does: generated tables are current, examples run, and links lead somewhere."""

import re
import shutil
import subprocess
import tomllib

import pytest

from gateway.daemon import config, servers
from gateway.lsp.catalogue import CATALOGUE
from plugins.lsp_bridge.tests.test_real_servers import CASES
from scripts import reference
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("plugins/*/README.md")]


def blocks(page, kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", (REPOSITORY / page).read_text())


def test_generated_tables_are_current():
    for page, text in reference.pages().items():
        assert page.read_text() == text, "run `make docs`"


def test_the_catalogue_is_as_wide_and_as_tested_as_it_says():
    assert {case.server for case in CASES.values()} == reference.TESTED
    assert len({language for server in CATALOGUE for language in server.languages.values()}) >= 30
    assert all(server.install for server in CATALOGUE)


@pytest.mark.parametrize("page", ["README.md", "docs/tools.md"])
def test_examples_print_what_is_shown(page, tmp_path):
    shop = shutil.copytree(REPOSITORY / "examples/shop", tmp_path / "shop")
    examples = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$|\Z)", "".join(blocks(page, "console")))
    assert examples
    for command, shown in examples:
        assert subprocess.run(command, shell=True, cwd=shop, capture_output=True, text=True).stdout == shown


def test_the_example_configuration_loads(tmp_path):
    (example,) = blocks("docs/configuration.md", "toml")
    choices = servers.chooser(config.typed(tomllib.loads(example), config.Config), [])
    assert choices(tmp_path).servers["pyright"].settings["python"]["analysis"].keys() == {
        "logLevel",
        "autoSearchPaths",
        "typeCheckingMode",
    }


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"(?s)```.*?```", "", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
