/** Outages that the worker has found by itself. All others quote the server. */
export const OUTAGES = {
  /** Leads a quotation with the server or the step that it came from. */
  at: ({ where }: { where: string }) => `${where}:`,
  'unreadable orders': () => 'orders.unpaid or a rule fails on these orders, and only on them:',
  'several values': ({ key, count }: { key: string; count: number }) =>
    `${key} returns ${count} values. It must return one.`,
  'not a number': ({ key, value }: { key: string; value: string }) =>
    `${key} returns ${value}. It must return a number, or NULL.`,
  'column is missing': ({ name, names }: { name: string; names: string }) =>
    `A step's query must return a column named ${name}, and returns ${names}.`,
};
