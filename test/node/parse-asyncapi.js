// Prints the channels of an AsyncAPI document, or fails if the official parser finds errors in it.
import { readFileSync } from "node:fs";
import { Parser } from "@asyncapi/parser";

const { document, diagnostics } = await new Parser().parse(readFileSync(process.argv[2], "utf8"));
const errors = diagnostics.filter((diagnostic) => diagnostic.severity === 0);
if (!document || errors.length > 0) throw new Error(JSON.stringify(errors, null, 2));
console.log(document.channels().all().map((channel) => channel.address()).join("\n"));
