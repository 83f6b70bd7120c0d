"""Speed and memory, as ratios within one run. `tox -e bench` runs them."""
