"""Sessions, symbols, plans and runs, as records in SQL, Redis or Vercel Blob."""
