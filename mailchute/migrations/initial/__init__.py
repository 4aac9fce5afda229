"""The steps of the first migration. They spell tables out, so that later changes to `tables` leave them be."""
