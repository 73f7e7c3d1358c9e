# What a user gets from `pip install .`, tried away from the checkout.
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
python3 -m venv "$place/venv"
"$place/venv/bin/pip" install --quiet --config-settings=build-dir=build/wheel .
cp examples/digits/{digits_int8.tflite,seven.png} tests/python/installed.py "$place"
cd "$place"
env -u PYTHONPATH venv/bin/python installed.py
