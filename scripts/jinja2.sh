#!/bin/sh
# Installs Python's jinja2 into build/tools, as the reference for chat templates.
# Hugging Face's trl comes along only for the templates that it ships.
set -eu

prefix=$PWD/build/tools/jinja2
[ ! -d "$prefix/trl" ] || exit 0
echo "Installing jinja2 and trl's chat templates from PyPI."
python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade --target "$prefix" jinja2==3.1.6 markupsafe==3.0.3 trl==1.16.0 ||
	echo "They could not be installed, so their test will be skipped."
