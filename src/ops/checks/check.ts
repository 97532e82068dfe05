/** What a check of the servers or the mapping looks at, and what it answers. */
import type { Shop } from '../../cancel/shop.ts';
import type { JournalContext } from '../context.ts';

/** The mapping, opened on the shop's tables. */
export type Context = JournalContext & Shop;

/**
 * A warning is something that the worker runs with. A failure stops it, or makes it do the wrong thing.
 * `grants` are statements for an administrator. They are also the first lines of `fix`.
 */
export type Result = { level: 'ok' | 'warning' | 'failed'; message: string; fix?: string; grants?: string[] };
export type Finding = { check: string } & Result;

export const ok = (message: string): Result => ({ level: 'ok', message });
export const warning = (message: string, fix: string): Result => ({ level: 'warning', message, fix });
/** Without `fix`, the message holds it. */
export const failed = (message: string, fix?: string): Result => ({ level: 'failed', message, fix });
export const isFailure = ({ level }: Result): boolean => level === 'failed';
