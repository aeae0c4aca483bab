"""A server built on the official Python SDK, whose one tool asks the user a question."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel


class Person(BaseModel):
    name: str


def ask() -> Elicit[Person]:
    return Elicit("Your name?", Person)


server = MCPServer("python")


@server.tool()
def greet(person: Annotated[Person, Resolve(ask)]) -> str:
    """Greets the user by name."""
    return f"hello {person.name}"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
