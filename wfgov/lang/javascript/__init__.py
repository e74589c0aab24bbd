"""JavaScript, as the body of an async function with no modules."""
