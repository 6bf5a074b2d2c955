-- Nearly every value is distinct, so the tie rule decides.
SELECT site, mode() WITHIN GROUP (ORDER BY level) AS commonest FROM readings GROUP BY site;
