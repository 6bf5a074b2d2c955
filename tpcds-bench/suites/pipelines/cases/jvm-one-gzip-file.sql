-- A costly Java function of each line of one compressed file.
SELECT stretch(line, 50) FROM gzip_lines;
