// Checks the dashboards named against Grafana's published schema. An unknown key is an error.

import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { createGenerator } from "ts-json-schema-generator";

const schema = createGenerator({
  path: `${import.meta.dirname}/schema.ts`,
  tsconfig: `${import.meta.dirname}/../tsconfig.json`,
  skipTypeCheck: true,
  expose: "none", // The plugins all call their type Options.
}).createSchema("HawserDashboard");
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

for (const file of process.argv.slice(2)) {
  if (validate(JSON.parse(readFileSync(file, "utf8")))) continue;
  for (const { instancePath, message, params } of validate.errors) {
    console.error(`${file}: ${instancePath} ${message}: ${JSON.stringify(params)}`);
  }
  process.exitCode = 1;
}
