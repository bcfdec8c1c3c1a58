// The ledger's clock, which decides when a sale opens. A wall screen's own clock may be wrong.
let ahead = 0;

export function setClock(now) {
  const measured = Date.parse(now) - Date.now();
  if (Math.abs(measured - ahead) > 500) ahead = measured; // less is the network's delay, and would make the seconds stutter
}

// onLedgerClock converts a time that was read from this browser's clock.
export const onLedgerClock = (time) => time + ahead;
