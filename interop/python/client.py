"""A client built on the official Python SDK: `client.py GATEWAY MODE TOOL...` prints what it saw."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types

seen: list[str] = []


async def answer(_context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    seen.append(params.message.splitlines()[0])
    is_consent = params.message.startswith("mcpgate")
    return types.ElicitResult(action="accept", content={"decision": "allow"} if is_consent else {"name": "Ada"})


async def main(gateway: str, mode: str, *tools: str) -> None:
    server = StdioServerParameters(command=gateway, args=["serve"], env=dict(os.environ))
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        await client.list_tools()
        seen.append(client.protocol_version)
        for tool in tools:
            seen.append((await client.call_tool(tool, {})).content[0].text)
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
