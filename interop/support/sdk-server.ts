// A server built on version 2 of the official TypeScript SDK, whose one tool asks the user a question.

import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new McpServer({ name: "typescript", version: "1" });
  server.registerTool("greet", { description: "Greets the user by name." }, (context) => {
    const person = acceptedContent(context.mcpReq.inputResponses, "who");
    if (person) return { content: [{ type: "text", text: `hello ${person.name}` }] };
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } } as const;
    return inputRequired({
      inputRequests: { who: inputRequired.elicit({ message: "Your name?", requestedSchema }) },
    });
  });
  return server;
});
