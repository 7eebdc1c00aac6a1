-- Other work than is measured: matrices, closures, words and a heap.
local function matrix(size, seed)
  local rows = {}
  for i = 1, size do
    rows[i] = {}
    for j = 1, size do rows[i][j] = (i * seed + j) % 11 / 2 end
  end
  return rows
end

local a, b, trace = matrix(100, 3), matrix(100, 7), 0
for i = 1, #a do
  for j = 1, #a do
    for k = 1, #a do trace = trace + a[i][k] * b[k][j] end
  end
end

local function queens(row, columns, size)
  if row > size then return 1 end
  local found = 0
  for column = 1, size do
    local is_free = true
    for other = 1, row - 1 do
      if columns[other] == column or math.abs(columns[other] - column) == row - other then
        is_free = false
        break
      end
    end
    if is_free then
      columns[row] = column
      found = found + queens(row + 1, columns, size)
    end
  end
  return found
end

local counts, words = {}, {}
for word in ("the quick brown fox jumps over a lazy dog "):rep(5000):gmatch("%a+") do
  local key = word:upper():sub(1, 3) .. #words % 500
  counts[key] = (counts[key] or 0) + 1
  words[#words + 1] = key
end
table.sort(words)
print("Result: " .. table.concat({trace, queens(1, {}, 8), words[#words // 2]}, " "))
