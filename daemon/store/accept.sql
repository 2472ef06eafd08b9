-- name: write_part
INSERT INTO settle.spec_part (group_id, part, bytes) VALUES (:group, :part, :bytes);
