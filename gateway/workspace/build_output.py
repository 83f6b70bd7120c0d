"""Names of output and caches that tools make again."""

import os
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from guard_gateway.text.patterns import lazy_pattern
from guard_gateway.text.words import word_set

# Nobody keeps work under these names.
CACHES = word_set(
    """node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .hypothesis
    .next .nuxt .turbo .parcel-cache .svelte-kit .astro .angular .vite .docusaurus .expo
    .gradle .dart_tool .eslintcache .stylelintcache .nyc_output .sass-cache .eggs
    .ipynb_checkpoints .pytype .pyre .zig-cache zig-cache .stack-work dist-newstyle
    bower_components DerivedData htmlcov .coverage .DS_Store Thumbs.db CMakeFiles
    CMakeCache.txt .pnpm-store .swc .nx .rollup.cache .import_linter_cache __pypackages__
    .phpunit.result.cache .phpunit.cache .php-cs-fixer.cache .benchmarks .cxx .kotlin .elixir_ls
    .externalNativeBuild .bloop .metals .jekyll-cache .dmypy.json .ccls-cache"""
)
# These are output by custom only, so they count where git tracks nothing under them.
OUTPUT = word_set(
    """build _build .build dist out target obj coverage venv .cache .output .tmp tmp _site
    storybook-static playwright-report test-results cdk.out .serverless .wrangler .vercel
    .netlify zig-out Pods coverage.xml coverage.out lcov.info junit.xml nohup.out a.out
    TestResults test-output test_output test_results test-reports blob-report allure-results
    BenchmarkDotNet.Artifacts cover.out coverage.html cover.html"""
)
# These hold sources as often as output, so they count only where git ignores them.
IGNORED_OUTPUT = word_set(
    """bin lib gen generated vendor deps env public site logs log temp cache cover packs packs-test
    staticfiles Debug Release"""
)

_CACHE_NAME = lazy_pattern(
    r"\.(py[cod]|py\[c[od]+\]|o|class|tsbuildinfo|egg-info|gcda|gcno|profraw|dSYM|xcresult|beam)$"
    r"|^(cmake-build-|bazel-|\.coverage[.*]|npm-debug\.log|yarn-error\.log)"
)
_DOCUMENT = lazy_pattern(
    r"(?i)\.(docx?|xlsx?|pptx?|od[tsp]|rtf|pages|numbers|psd|xcf|blend|ipynb|db|sqlite3?|duckdb)$"
)
# Builds make these too, but then leave other products beside them.
_MAYBE_DOCUMENT = lazy_pattern(r"(?i)\.(pdf|md|tex|epub|heic|cr2|nef|dng)$")
_PRODUCT = lazy_pattern(
    r"\.([cm]?js|map|css|html|aux|fls|xml|jar|whl|tar\.gz|[ado]|so|dll|exe|class|wasm|pyc?|cmake)$"
)
_OF_TOOLS = word_set("build.db Thumbs.db cache.db venv env vendor deps Pods .cache cache .build")
_DEEPEST, _MOST_ENTRIES = 3, 2000


def documents_among(names: Collection[str]) -> list[str]:
    """Which of the files of an output folder are a person's documents or databases."""
    has_products = any(_PRODUCT.search(name) for name in names)
    return [
        name
        for name in names
        if (_DOCUMENT.search(name) or (not has_products and _MAYBE_DOCUMENT.search(name)))
        and os.path.basename(name) not in _OF_TOOLS
    ]


def holds_documents(path: str) -> bool:
    """Whether a path that is output by its name is or holds a document or a database.

    Only the upper levels are looked at: deep within output, such files are copies.
    """
    if any(is_cache(name) or name in _OF_TOOLS for name in path.split("/")[-_DEEPEST - 1 :]):
        return False
    if not os.path.isdir(path):
        return os.path.isfile(path) and _is_document(path)
    names: list[str] = []
    level = [] if os.path.islink(path) else [path]
    for _ in range(_DEEPEST):
        folders, level = level[:200], []
        for folder in folders:
            with suppress(OSError, ValueError), os.scandir(folder) as entries:
                for entry in islice(entries, max(_MOST_ENTRIES - len(names), 0)):
                    if not entry.is_dir(follow_symlinks=False):
                        names.append(entry.name)
                    elif not is_cache(entry.name) and entry.name not in _OF_TOOLS:
                        level.append(entry.path)
    return bool(documents_among(names))


def _is_document(path: str) -> bool:
    beside: list[str] = []
    if _MAYBE_DOCUMENT.search(path):
        with suppress(OSError), os.scandir(os.path.dirname(path)) as entries:
            beside = [entry.name for entry in islice(entries, 200)]
    return path in documents_among([path, *beside])


def is_cache(name: str) -> bool:
    """Whether a file's name, or every name that a pattern matches, is that of a cache."""
    return name in CACHES or _CACHE_NAME.search(name) is not None
