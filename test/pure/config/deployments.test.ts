import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { jsonSchema } from '../../../src/config/json-schema.ts';
import { HOOK_SECRET, load, ORDERS, refusal, SERVERS } from './files.ts';

const url = 'https://shop.example/hook';
const NEXT_SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
const signedWith = (secret: unknown) => ({ steps: [{ name: 'tell', http: { url, secret } }] });
const loadWith = (keys: object, variables: object) => load(keys, {}, { ...SERVERS, ...variables });

test('a robot or a limit whose variable is empty is off', async () => {
  const alerts = [
    { dingtalk: { url: '${EMPTY}', secret: '${UNSET}' } },
    { wecom: { url: '${UNSET:-}' } },
    { slack: { url: `\${EMPTY:-${url}}` } },
  ];
  const limits = { ordersPerSecond: '${EMPTY}', connections: '${UNSET:-}' };

  const config = await loadWith({ alerts, limits }, { EMPTY: '' });

  expect(config.alerts).toMatchObject([{ kind: 'slack', url }]);
  expect(config.limits).toEqual({ connections: 8, calls: 32 });
});

test('an empty variable in a list of secrets is skipped, and the others are hidden', async () => {
  const keys = signedWith(['${NEXT}', '${EMPTY}', HOOK_SECRET]);

  const config = await loadWith(keys, { NEXT: NEXT_SECRET, EMPTY: '', HTTPS_PROXY: 'me:proxy-password@proxy:3128' });

  expect(config.followUps).toMatchObject([{ endpoint: { secret: `${NEXT_SECRET} ${HOOK_SECRET}` } }]);
  expect(config.secrets).toEqual(expect.arrayContaining([NEXT_SECRET.slice(6), HOOK_SECRET, 'proxy-password']));
  expect(new Ajv().validate(JSON.parse(JSON.stringify(jsonSchema())), { orders: ORDERS, ...keys })).toBe(true);
});

test.for([
  ['0/30 * * * * ?', '0-59/30 * * * * ?'],
  ['5/20 0/1 * * * ? *', '5-59/20 0-59/1 * * * ?'],
  ['0 /5 8/2 ? 1/3 MON-FRI', '0 */5 8-23/2 ? 1-12/3 MON-FRI'],
  ['0/5 * * * 1-5', '0-59/5 * * * 1-5'],
])('the cron %s is %s', async ([cron, meant]) => {
  expect((await load({ scan: { cron } })).scan.cron).toBe(meant);
});

test.for([
  [{ scan: { cron: '0 0/5 * ? * 2-6' } }, 'Write their names'],
  [{ scan: { cron: '0/30 * * * * ? 2030' } }, 'Write six fields'],
  [{ scan: { cron: '0/90 * * * * ?' } }, 'cannot count past 60'],
  [{ alerts: [{ slack: { url: '${UNSET}' } }] }, 'UNSET is not set'],
  [{ alerts: [{ slack: { url: '${EMPTY}/hook' } }] }, 'not a URL'],
  [{ alerts: [{ dingtalk: { url, secret: '${EMPTY}' } }] }, 'EMPTY is empty'],
  [signedWith('${EMPTY}'), 'EMPTY is empty'],
  [signedWith(['${EMPTY}']), 'holds no secret'],
  [signedWith('whsec_YWJj'), 'secret: is too short'],
  [signedWith([HOOK_SECRET, Buffer.alloc(23).toString('base64')]), 'secret[1]: is too short'],
  [signedWith([HOOK_SECRET, 'my password']), 'secret[1]: must be Base64'],
  [{ redis: 'redis://host?verify=false' }, 'need TLS'],
  [{ redis: 'rediss://host?verify=no' }, 'true or false'],
  [{ redis: 'rediss://host?verify=false&ca=ca.pem' }, 'would not use ca'],
  [{ redis: 'redis://host?protocol=1' }, 'must be 2 or 3'],
  [{ redis: { cluster: ['redis://host?protocol=2'] } }, 'protocol is for a proxy'],
  [{ database: 'mysql://me@host/shop?proxy-timeouts=1' }, 'true or false'],
] as const)('%j is refused', async ([keys, says]) => {
  expect(await refusal(loadWith(keys, { EMPTY: '' }))).toContain(says);
});

test("a proxy's variable that is no URL is refused, without its password", async () => {
  const message = await refusal(loadWith(signedWith(HOOK_SECRET), { HTTP_PROXY: 'http://me:pass/word@proxy' }));

  expect(message).toContain('HTTP_PROXY is not');
  expect(message).not.toContain('pass/word');
});
