// A program on the OpenTelemetry JavaScript SDK, configured only by OTEL_* variables.
// Its argument names the way in which it mishandles $PASSWORD.
const { NodeSDK } = require("@opentelemetry/sdk-node");
const { metrics, trace } = require("@opentelemetry/api");
const { logs } = require("@opentelemetry/api-logs");

const sdk = new NodeSDK({ serviceName: "shop", autoDetectResources: false });
sdk.start();

const password = process.env.PASSWORD ?? "";
const span = trace.getTracer("shop").startSpan("login");
const logger = logs.getLogger("shop");
const logins = metrics.getMeter("shop").createCounter("logins");

/** @type {Record<string, () => void>} */
const mistakes = {
  none: () => {},
  url: () => span.setAttribute("url.full", `/login?password=${encodeURIComponent(password)}`),
  basic: () => span.setAttribute("authorization", `Basic ${btoa(`ada:${password}`)}`),
  exception: () => span.recordException(new Error(`bad password ${JSON.stringify(password)}`)),
  bytes: () => logger.emit({ eventName: "body", body: new TextEncoder().encode(password) }),
  label: () => logins.add(1, { password }),
};
mistakes[process.argv[2]]();

logger.emit({ eventName: "welcome" });
logins.add(1);
span.end();
sdk.shutdown();
