"""The servers that data alone describes."""

from typing import Any, Final

from gateway.lsp.description import LanguageServer, Recipe


def _server(
    name: str, command: str, languages: dict[str, str], markers: str, install: str, **more: Any
) -> LanguageServer:
    """`languages` goes from a language id to its extensions and file names; lists are separated by spaces."""
    by_name = {key: language for language, keys in languages.items() for key in keys.split()}
    return LanguageServer(
        name=name, command=command.split(), languages=by_name, root_markers=markers.split(), install=install, **more
    )


_VSCODE: Final = "npm install -g vscode-langservers-extracted"
_FORMATS: Final = {"provideFormatter": True}

# fmt: off
SERVERS: Final = (
    _server("bash", "bash-language-server start", {"shellscript": ".sh .bash"}, "",
            "npm install -g bash-language-server", indexing=None, needs_open_files=True,
            settings_files=[".shellcheckrc"], ready_log="BackgroundAnalysis: Completed|Error running background",
            recipe=Recipe(forgets_early_documents=True)),
    _server("fortls", "fortls --disable_autoupdate", {"fortran": ".f90 .f95 .f03 .f08 .f"}, ".fortls fpm.toml",
            "pip install fortls", indexing=None, needs_open_files=True, settings_files=[".fortls"]),
    _server("json", "vscode-json-language-server --stdio", {"json": ".json", "jsonc": ".jsonc tsconfig.json"}, "",
            _VSCODE, indexing=None, diagnostics="pull", settings={"json": {"validate": {"enable": True}}},
            initialization_options={**_FORMATS, "handledSchemaProtocols": ["file"]}),
    _server("css", "vscode-css-language-server --stdio", {"css": ".css", "scss": ".scss", "less": ".less"}, "",
            _VSCODE, indexing=None, diagnostics="pull", initialization_options=_FORMATS,
            settings={kind: {"validate": True} for kind in ("css", "scss", "less")}),
    _server("html", "vscode-html-language-server --stdio", {"html": ".html .htm"}, "", _VSCODE, indexing=None,
            diagnostics="pull", initialization_options=_FORMATS),
    _server("yaml", "yaml-language-server --stdio", {"yaml": ".yaml .yml"}, "", "npm install -g yaml-language-server",
            indexing=None,
            settings={"yaml": {"schemaStore": {"enable": False}, "kubernetesCRDStore": {"enable": False}}}),
    _server("docker", "docker-langserver --stdio", {"dockerfile": "Dockerfile Containerfile .dockerfile"}, "",
            "npm install -g dockerfile-language-server-nodejs", indexing=None),
    _server("jdtls", "jdtls", {"java": ".java"}, "pom.xml build.gradle build.gradle.kts", "brew install jdtls"),
    _server("kotlin", "kotlin-language-server", {"kotlin": ".kt .kts"}, "settings.gradle settings.gradle.kts",
            "brew install kotlin-language-server"),
    _server("metals", "metals", {"scala": ".scala .sc"}, "build.sbt build.sc", "cs install metals"),
    _server("csharp-ls", "csharp-ls", {"csharp": ".cs"}, "global.json Directory.Build.props",
            "dotnet tool install --global csharp-ls"),
    _server("fsautocomplete", "fsautocomplete", {"fsharp": ".fs .fsi .fsx"}, "global.json",
            "dotnet tool install --global fsautocomplete", initialization_options={"AutomaticWorkspaceInit": True}),
    _server("sourcekit", "sourcekit-lsp", {"swift": ".swift"}, "Package.swift", "swiftly install latest"),
    _server("dart", "dart language-server", {"dart": ".dart"}, "pubspec.yaml", "brew install dart-sdk"),
    _server("ruby-lsp", "ruby-lsp", {"ruby": ".rb .rake"}, "Gemfile", "gem install ruby-lsp"),
    _server("intelephense", "intelephense --stdio", {"php": ".php"}, "composer.json", "npm install -g intelephense",
            settings={"intelephense": {"telemetry": {"enabled": False}}}),
    _server("perlnavigator", "perlnavigator --stdio", {"perl": ".pl .pm"}, "cpanfile Makefile.PL",
            "npm install -g perlnavigator-server"),
    _server("elixir-ls", "elixir-ls", {"elixir": ".ex .exs"}, "mix.exs", "brew install elixir-ls"),
    _server("elp", "elp server", {"erlang": ".erl .hrl"}, "rebar.config", "brew install erlang-language-platform"),
    _server("gleam", "gleam lsp", {"gleam": ".gleam"}, "gleam.toml", "brew install gleam"),
    _server("haskell-language-server", "haskell-language-server-wrapper --lsp", {"haskell": ".hs .lhs"},
            "hie.yaml cabal.project stack.yaml", "ghcup install hls", settings_files=["hie.yaml", "*.cabal"]),
    _server("ocamllsp", "ocamllsp", {"ocaml": ".ml .mli"}, "dune-project", "opam install ocaml-lsp-server"),
    _server("clojure-lsp", "clojure-lsp", {"clojure": ".clj .cljs .cljc"}, "deps.edn project.clj",
            "brew install clojure-lsp"),
    _server("elm", "elm-language-server", {"elm": ".elm"}, "elm.json",
            "npm install -g @elm-tooling/elm-language-server"),
    _server("zls", "zls", {"zig": ".zig"}, "build.zig", "brew install zls", needs_open_files=True),
    _server("lean", "lake serve", {"lean4": ".lean"}, "lakefile.lean lakefile.toml", "elan default stable"),
    _server("r", "R --no-echo -e languageserver::run()", {"r": ".r"}, "DESCRIPTION",
            "R -e 'install.packages(\"languageserver\")'"),
    _server("svelte", "svelteserver --stdio", {"svelte": ".svelte"}, "svelte.config.js",
            "npm install -g svelte-language-server"),
    _server("terraform-ls", "terraform-ls serve", {"terraform": ".tf"}, ".terraform.lock.hcl",
            "brew install hashicorp/tap/terraform-ls"),
    _server("nil", "nil", {"nix": ".nix"}, "flake.nix", "nix profile install nixpkgs#nil"),
    _server("cmake", "cmake-language-server", {"cmake": "CMakeLists.txt .cmake"}, "",
            "pip install cmake-language-server"),
    _server("taplo", "taplo lsp stdio", {"toml": ".toml"}, "", "cargo install taplo-cli --features lsp"),
    _server("marksman", "marksman server", {"markdown": ".md"}, ".marksman.toml", "brew install marksman"),
    _server("texlab", "texlab", {"latex": ".tex"}, ".latexmkrc", "brew install texlab"),
)
# fmt: on
