// A `run` step. It tells the same stand-in that the `http` steps do, so that one audit covers both.
export default async function mail({ orderId, idempotencyKey, signal }) {
  const request = { method: 'POST', headers: { 'webhook-id': idempotencyKey }, signal };
  const answer = await fetch(`${process.env.SERVICES_URL}/mailer`, {
    ...request,
    body: JSON.stringify({ data: { orderId } }),
  });
  await answer.text();
  if (!answer.ok) throw Object.assign(new Error(`HTTP ${answer.status}`), { transient: true });
}
