// Even with telemetry off, promptfoo posts an event to say so. Its requests all go through fetch.
globalThis.fetch = () => Promise.reject(new Error("these tests are offline"));
