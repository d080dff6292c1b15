/-!
The arithmetic that the conformance engine rests on, and its theorems. A character is its code point, and a text is a
list of them. `main` runs the same definitions on cases from standard input, for the differential test.
-/

inductive Encoding | utf8 | utf16 | utf32

/-- The code units of one character. -/
def width : Encoding → Nat → Nat
  | .utf8, c => if c < 0x80 then 1 else if c < 0x800 then 2 else if c < 0x10000 then 3 else 4
  | .utf16, c => if c < 0x10000 then 1 else 2
  | .utf32, _ => 1

def units (e : Encoding) : List Nat → Nat
  | [] => 0
  | c :: rest => width e c + units e rest

/-- The offset, in code units, after the first `k` characters of a line. -/
def offset (e : Encoding) (line : List Nat) (k : Nat) : Nat := units e (line.take k)

/-- How many whole characters lie before an offset, and whether it is inside the next one. -/
def column (e : Encoding) : List Nat → Nat → Nat × Bool
  | [], _ => (0, false)
  | c :: rest, n =>
    if n < width e c then (0, n != 0)
    else ((column e rest (n - width e c)).1 + 1, (column e rest (n - width e c)).2)

def convert (source target : Encoding) (line : List Nat) (n : Nat) : Nat :=
  offset target line (column source line n).1

/-! ## Positions -/

theorem width_pos (e : Encoding) (c : Nat) : 0 < width e c := by
  cases e <;> simp only [width] <;> (repeat' split) <;> omega

theorem offset_zero (e : Encoding) (line : List Nat) : offset e line 0 = 0 := by
  simp [offset, units]

theorem offset_succ (e : Encoding) (c : Nat) (rest : List Nat) (k : Nat) :
    offset e (c :: rest) (k + 1) = width e c + offset e rest k := by
  simp [offset, units]

/-- The offset of a character leads back to that character, and is not inside one. -/
theorem column_offset (e : Encoding) (line : List Nat) (k : Nat) (h : k ≤ line.length) :
    column e line (offset e line k) = (k, false) := by
  induction line generalizing k with
  | nil => simp at h; simp [column, h]
  | cons c rest ih =>
    cases k with
    | zero => simp [offset_zero, column, width_pos]
    | succ k =>
      have outside : ¬ width e c + offset e rest k < width e c := by omega
      simp [offset_succ, column, outside, ih k (by simpa using h)]

theorem column_le (e : Encoding) (line : List Nat) (n : Nat) : (column e line n).1 ≤ line.length := by
  induction line generalizing n with
  | nil => simp [column]
  | cons c rest ih =>
    simp only [column]
    split
    · simp
    · simpa using ih _

/-- An offset within the line that is not inside a character is the offset of its column. -/
theorem offset_column (e : Encoding) (line : List Nat) (n : Nat)
    (within : n ≤ units e line) (whole : (column e line n).2 = false) :
    offset e line (column e line n).1 = n := by
  induction line generalizing n with
  | nil => simp [units] at within; simp [offset, units, within]
  | cons c rest ih =>
    simp only [units] at within
    by_cases first : n < width e c
    · simp [column, first] at whole ⊢
      simp [offset_zero, whole]
    · simp only [column, first, if_false] at whole ⊢
      rw [offset_succ, ih _ (by omega) whole]
      omega

/-- A position converts from any encoding to any other, and back. -/
theorem convert_round_trip (a b : Encoding) (line : List Nat) (n : Nat)
    (within : n ≤ units a line) (whole : (column a line n).2 = false) :
    convert b a line (convert a b line n) = n := by
  simp only [convert, column_offset b line _ (column_le a line n)]
  exact offset_column a line n within whole

/-- An offset is called inside a character exactly when it is the offset of none. -/
theorem inside_iff (e : Encoding) (line : List Nat) (n : Nat) (within : n ≤ units e line) :
    (column e line n).2 = true ↔ ¬ ∃ k, k ≤ line.length ∧ offset e line k = n := by
  constructor
  · intro inside ⟨k, bound, equal⟩
    rw [← equal, column_offset e line k bound] at inside
    simp at inside
  · intro none
    cases whole : (column e line n).2 with
    | true => rfl
    | false => exact absurd ⟨_, column_le e line n, offset_column e line n within whole⟩ none

/-- An offset past the end of the line means its end. -/
theorem column_past_end (e : Encoding) (line : List Nat) (n : Nat) (past : units e line ≤ n) :
    column e line n = (line.length, false) := by
  induction line generalizing n with
  | nil => simp [column]
  | cons c rest ih =>
    simp only [units] at past
    have outside : ¬ n < width e c := by omega
    simp [column, outside, ih (n - width e c) (by omega)]

/-! ## Changes -/

def firstLine (text : List Nat) : List Nat := text.takeWhile fun c => c != 10 && c != 13

/-- The text after its first line end: LF, CRLF or CR. -/
def otherLines : List Nat → List Nat
  | [] => []
  | c :: rest =>
    if c = 10 then rest
    else if c = 13 then (if rest.head? = some 10 then rest.tail else rest)
    else otherLines rest

def fromLine (text : List Nat) : Nat → List Nat
  | 0 => text
  | line + 1 => fromLine (otherLines text) line

/-- The index in the text of a line and an offset. Past an end is that end. -/
def index (e : Encoding) (text : List Nat) (position : Nat × Nat) : Nat :=
  let rest := fromLine text position.1
  min text.length (text.length - rest.length + (column e (firstLine rest) position.2).1)

def splice (text : List Nat) (start stop : Nat) (new : List Nat) : List Nat :=
  text.take start ++ (new ++ text.drop stop)

/-- Where a range stops. One that is reversed is empty. -/
def stopOf (e : Encoding) (text : List Nat) (start stop : Nat × Nat) : Nat :=
  max (index e text start) (index e text stop)

def change (e : Encoding) (text : List Nat) (start stop : Nat × Nat) (new : List Nat) : List Nat :=
  splice text (index e text start) (stopOf e text start stop) new

theorem index_le (e : Encoding) (text : List Nat) (position : Nat × Nat) : index e text position ≤ text.length :=
  Nat.min_le_left _ _

theorem length_before (e : Encoding) (text : List Nat) (start : Nat × Nat) :
    (text.take (index e text start)).length = index e text start :=
  List.length_take_of_le (index_le e text start)

variable (e : Encoding) (text : List Nat) (start stop : Nat × Nat) (new : List Nat)

theorem change_keeps_before :
    (change e text start stop new).take (index e text start) = text.take (index e text start) :=
  List.take_left' (length_before e text start)

theorem change_from_start :
    (change e text start stop new).drop (index e text start) = new ++ text.drop (stopOf e text start stop) :=
  List.drop_left' (length_before e text start)

theorem change_puts_new : ((change e text start stop new).drop (index e text start)).take new.length = new := by
  simp [change_from_start]

theorem change_keeps_after :
    (change e text start stop new).drop (index e text start + new.length) = text.drop (stopOf e text start stop) := by
  rw [← List.drop_drop, change_from_start]
  simp

theorem change_length :
    (change e text start stop new).length + (stopOf e text start stop - index e text start)
      = text.length + new.length := by
  have := index_le e text start
  have := index_le e text stop
  simp only [change, splice, stopOf, List.length_append, List.length_take, List.length_drop]
  omega

/-! ## Progress -/

inductive Kind | begin | report | «end» deriving DecidableEq
inductive Stage | new | running | ended deriving DecidableEq

def step : Stage → Kind → Option Stage
  | .new, .begin => some .running
  | .running, .report => some .running
  | .running, .end => some .ended
  | _, _ => none

/-- The stage after some notifications; none if one of them is illegal. -/
def run (stage : Stage) : List Kind → Option Stage
  | [] => some stage
  | kind :: rest => (step stage kind).bind fun next => run next rest

theorem nothing_follows_end (kind : Kind) (rest : List Kind) : run .ended (kind :: rest) = none := by
  cases kind <;> simp [run, step]

theorem running_to_end (kinds : List Kind) :
    run .running kinds = some .ended ↔ ∃ n, kinds = List.replicate n .report ++ [.end] := by
  constructor
  · intro legal
    induction kinds with
    | nil => simp [run] at legal
    | cons kind rest ih =>
      cases kind with
      | begin => simp [run, step] at legal
      | report =>
        obtain ⟨n, equal⟩ := ih (by simpa [run, step] using legal)
        exact ⟨n + 1, by simp [equal, List.replicate_succ]⟩
      | «end» =>
        cases rest with
        | nil => exact ⟨0, rfl⟩
        | cons next more => cases next <;> simp [run, step] at legal
  · intro ⟨n, equal⟩
    subst equal
    induction n with
    | zero => simp [run, step]
    | succ n ih => simpa [List.replicate_succ, run, step] using ih

/-- Whole progress is exactly a begin, any number of reports, and an end. -/
theorem progress_order (kinds : List Kind) :
    run .new kinds = some .ended ↔ ∃ n, kinds = .begin :: (List.replicate n .report ++ [.end]) := by
  cases kinds with
  | nil => simp [run]
  | cons kind rest => cases kind <;> simp [run, step, running_to_end]

theorem run_append (stage : Stage) (first second : List Kind) :
    run stage (first ++ second) = (run stage first).bind fun next => run next second := by
  induction first generalizing stage with
  | nil => simp [run]
  | cons kind rest ih => cases next : step stage kind <;> simp [run, next, ih]

theorem nothing_follows_whole_progress (kinds : List Kind) (kind : Kind) (rest : List Kind)
    (whole : run .new kinds = some .ended) : run .new (kinds ++ kind :: rest) = none := by
  simp [run_append, whole, nothing_follows_end]

/-! ## The differential test's side: a case a line, as lists of numbers between semicolons -/

def encodingOf : Nat → Encoding
  | 8 => .utf8
  | 16 => .utf16
  | _ => .utf32

def kindOf : Nat → Kind
  | 0 => .begin
  | 1 => .report
  | _ => .end

def answer : List (List Nat) → List Nat
  | [[0, a, b, n], line] =>
    let (k, inside) := column (encodingOf a) line n
    [k, inside.toNat, convert (encodingOf a) (encodingOf b) line n]
  | [[1, a, l1, c1, l2, c2], before, inserted] => change (encodingOf a) before (l1, c1) (l2, c2) inserted
  | [[2], kinds] => [(run .new (kinds.map kindOf)).isSome.toNat]
  | _ => []

def main : IO Unit := do
  let input ← IO.getStdin
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    let lists := (line.splitOn ";").map fun part => (part.splitOn " ").filterMap String.toNat?
    IO.println (toString (answer lists))
