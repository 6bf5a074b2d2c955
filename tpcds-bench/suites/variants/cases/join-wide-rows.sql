-- Few rows, many bytes.
SELECT r.review_id, r.body, p.title FROM reviews r FULL JOIN products p ON r.product_id = p.product_id;
