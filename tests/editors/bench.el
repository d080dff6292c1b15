;;; bench.el --- What eglot and lsp-mode share on the test bench  -*- lexical-binding: t -*-

(require 'flymake)

(defvar bench (with-temp-buffer
                (insert-file-contents "~/bench.json")
                (json-parse-buffer :object-type 'plist :false-object :json-false)))

(setq inhibit-startup-screen t
      make-backup-files nil
      auto-save-default nil
      confirm-kill-processes nil
      native-comp-jit-compilation nil
      native-comp-enable-subr-trampolines nil
      warning-minimum-level :error)
(electric-indent-mode -1)

(define-derived-mode bench-mode prog-mode "Bench")
(add-to-list 'auto-mode-alist (cons (concat "\\." (file-name-extension (plist-get bench :file)) "\\'") 'bench-mode))

(defun bench-write (file text)
  (let ((coding-system-for-write 'utf-8))
    (write-region text nil "~/written" nil 'quietly))
  (rename-file "~/written" file t))

(defun bench-step ()
  "Evaluate the form that the bench has posted, and answer."
  (interactive)
  (let* ((form (with-temp-buffer (insert-file-contents "~/step") (read (current-buffer))))
         (answer (condition-case failure
                     (let ((value (eval form t))) (list :value (if (stringp value) value "")))
                   ;; What a user would read in the echo area, such as that nothing was found.
                   (error (list :value (message "%s" (error-message-string failure)))))))
    (bench-write "~/answer" (json-serialize answer))))
(global-set-key [f5] #'bench-step)

(defun bench-go (line column)
  (goto-char (point-min))
  (forward-line (1- line))
  (forward-char (1- column)))

(defun bench-complete ()
  "List the completions, and insert none."
  (pcase-let ((`(,start ,end ,table . ,_) (run-hook-with-args-until-success 'completion-at-point-functions)))
    (all-completions (buffer-substring start end) table)))

(defun bench-reload ()
  "As `auto-revert-mode' does."
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (when buffer-file-name (revert-buffer t t t)))))

(defun bench-note-problems ()
  (with-current-buffer (window-buffer)
    (bench-write "~/problems" (mapconcat #'flymake-diagnostic-text (flymake-diagnostics) "\n"))))
(run-with-timer 0 0.2 #'bench-note-problems)
