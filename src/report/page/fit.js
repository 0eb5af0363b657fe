// Whether the program, and the placement that came with it, fit the stage limit.

import { formatCount } from "./dom.js";
import { report } from "./data.js";

/** The requested stages, or else the chip's. */
export const stageLimit = report.max_stages ?? report.chip_stages;

/** Whether the program fits `stageLimit`; null if undecided. */
export const programFits = report.max_stages === null ? report.fits_chip : report.fits_max_stages;

/** Whether the program is proven to need more stages than `stageLimit`. */
export const isProgramTooLong = stageLimit !== null && programFits === false && report.lower_bound !== null;

/** Whether the given placement keeps every rule, but has more stages than `stageLimit`. */
export const isGivenTooLong =
  report.given !== null &&
  (report.given.valid || report.given.only_too_long) &&
  report.given.stages > (stageLimit ?? Infinity);

export const givenName = report.given_is_compilers ? "The compiler's placement" : "The given placement";

export const formatStageLimit = () =>
  `${report.max_stages === null ? "the chip's " : ""}${formatCount(stageLimit ?? 0, "stage")}`;
