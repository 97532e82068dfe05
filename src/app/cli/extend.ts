import { UsageError } from '../../ops/context.ts';
import { extend, undoExtension } from '../../ops/extend.ts';
import { requireId } from '../../ops/look-up.ts';
import { plain } from './output.ts';
import { type Session, SOURCE, withShop } from './session.ts';
import { mappingWith } from './several.ts';

export async function extendOrder(
  session: Session,
  order: string,
  by: string | undefined,
  { undo = false },
): Promise<void> {
  if (undo === (by !== undefined)) throw new UsageError('Give either a duration, such as 30m, or --undo.');
  const result = await withShop(await mappingWith(session, order), async (context) => {
    const id = await requireId(context, order);
    return by === undefined ? undoExtension(context, id, SOURCE) : extend(context, id, by, SOURCE);
  });
  session.report(result, ({ orderId, deadline }) => [
    undo
      ? `The extension is taken back. Order ${plain(orderId)} is due at ${deadline}.`
      : `Order ${plain(orderId)} is not cancelled before ${deadline}.`,
  ]);
}
