// The cheapest function for `map`, which leaves the serial threads their largest share.
export default (batch) => batch.numRows;
