"""Names of output and caches that tools make again."""

import re

from guard_gateway.programs.vocabulary import word_set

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

_CACHE_NAME = re.compile(
    r"\.(py[cod]|py\[c[od]+\]|o|class|tsbuildinfo|egg-info|gcda|gcno|profraw|dSYM|xcresult|beam)$"
    r"|^(cmake-build-|bazel-|\.coverage[.*]|npm-debug\.log|yarn-error\.log)"
)


def is_cache(name: str) -> bool:
    """Whether a file's name, or every name that a pattern matches, is that of a cache."""
    return name in CACHES or _CACHE_NAME.search(name) is not None
