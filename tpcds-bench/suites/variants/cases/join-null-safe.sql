-- Here NULL is a hot key that does match.
SELECT o.order_id, o.amount, c.terms FROM orders o JOIN coupons c ON o.coupon <=> c.coupon;
