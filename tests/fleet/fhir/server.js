// Medplum's in-memory FHIR server on a loopback port, which it prints. Its router validates nothing by itself.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import {
  getStatus,
  indexSearchParameterBundle,
  indexStructureDefinitionBundle,
  normalizeOperationOutcome,
  validateResource,
} from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository } from "@medplum/fhir-router";

indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const router = new FhirRouter();
const repository = new MemoryRepository();

// Throws on an error, and returns the warnings.
function validate(bundle) {
  const resources = [bundle, ...(bundle?.entry ?? []).map((entry) => entry.resource)].filter(Boolean);
  return resources.flatMap((resource) => validateResource(resource)).map((issue) => issue.details.text);
}

async function answer(request) {
  const body = request.method === "POST" ? await json(request) : undefined;
  const warnings = validate(body);
  const call = { method: request.method, url: request.url, pathname: "", body, params: {}, query: {} };
  const [outcome, resource] = await router.handleRequest(call, repository);
  return [getStatus(outcome), { warnings: [...warnings, ...validate(resource)], resource: resource ?? outcome }];
}

const server = createServer(async (request, response) => {
  const [status, content] = await answer(request).catch((error) => [400, normalizeOperationOutcome(error)]);
  response.writeHead(status).end(JSON.stringify(content));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
