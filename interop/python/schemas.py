"""Checks that each JSON Schema and the binary agree on what is valid: `schemas.py MCPGATE`."""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[2]
ENTRIES = [
    {"command": "true", "args": ["a", 1], "env": {"A": "b"}, "lifecycle": "eager", "directTools": ["a"]},
    {"url": "https://example.test", "type": "sse", "headers": {"A": "b"}, "oauth": False, "unknown": 1},
    {"command": 1},
    {"command": "true", "args": "a"},
    {"command": "true", "env": []},
    {"command": "true", "enabled": "no"},
    {"command": "true", "idleTimeout": -1},
    {"url": "https://example.test", "type": "pigeon"},
]
POLICIES = [
    (ROOT / "docs/consent.md").read_text().split("```toml")[1].split("```")[0],
    "version = 1\nservers = []",
    "version = 2",
    "mod = 'default'",
    "timeout_seconds = 0",
    "allow = [{}]",
    "deny = [{ tools = 'a' }]",
    "allow = [{ project = '.' }]",
    "[agents.a.agents.b]",
]


def verdicts(name: str, file: str, text: str, content: object) -> tuple[bool, bool]:
    """Whether the schema takes it, and whether `doctor` does."""
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, ".config", file)
        path.parent.mkdir(parents=True)
        path.write_text(text)
        doctor = subprocess.run([sys.argv[1], "doctor"], cwd=home, env={"HOME": home}, capture_output=True, check=False)
    return Draft202012Validator(schema).is_valid(content), doctor.returncode == 0


layers = [{"mcpServers": {"s": entry}} for entry in ENTRIES]
print(json.dumps([verdicts("config", "mcp/mcp.json", json.dumps(layer), layer) for layer in layers]))
print(json.dumps([verdicts("policy", "mcpgate/policy.toml", text, tomllib.loads(text)) for text in POLICIES]))
