.PHONY: demo test setup lint

demo:
	@scripts/setup demo
	scripts/with-ros python -m depth_body_detector.ros.tools.demo --out out/demo.gif

test: setup
	scripts/with-ros python -m pytest

setup:
	@scripts/setup dev

lint: setup
	.venv/bin/python -m ruff check .
	.venv/bin/python -m ruff format --check .
	.venv/bin/python -m mypy
