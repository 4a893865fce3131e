-- For wrk: sends the calls of a file in turn, and checks each reply.
-- The file has three fields for each call, each ended by a byte 1: its id, the text it expects, and its request.
local requests, expected, at = {}, {}, 0
right, wrong = 0, 0

function init(args)
  for id, text, bytes in io.open(args[1], "rb"):read("*a"):gmatch("(.-)\1(.-)\1(.-)\1") do
    requests[#requests + 1] = bytes
    expected[id] = '"text":"' .. text .. '"'
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function response(status, headers, body)
  local text = expected[body:match('"id":(%d+)')]
  if status == 200 and text and body:find(text, 1, true) then right = right + 1 else wrong = wrong + 1 end
end

local worker

function setup(thread)
  worker = thread
end

function done(summary)
  local errors = summary.errors
  local failed = worker:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("right=%d failed=%d microseconds=%d", worker:get("right"), failed, summary.duration))
end
