// The worker serves the package under this name.
export { Idiomorph } from 'idiomorph';
