;;; bench-lsp-mode.el --- lsp-mode on the test bench  -*- lexical-binding: t -*-

(require 'lsp-mode)
(dolist (feature '(lsp-completion lsp-diagnostics lsp-headerline lsp-lens lsp-modeline))
  (require feature))

(setq lsp-client-packages nil
      lsp-enable-snippet nil
      lsp-completion-provider :none
      lsp-diagnostics-provider :flymake
      lsp-response-timeout 90
      lsp-restart 'ignore)
(when (eq (plist-get bench :documented) t)
  (setq lsp-document-sync-method lsp--sync-full))

(add-to-list 'lsp-language-id-configuration (cons 'bench-mode (plist-get bench :language)))
(lsp-register-client
 (make-lsp-client :server-id 'bench
                  :major-modes '(bench-mode)
                  :new-connection (lsp-stdio-connection (append (plist-get bench :command) nil))
                  :initialization-options (plist-get bench :options)))

(defun bench-version ()
  (string-remove-prefix "lsp-mode-" (file-name-nondirectory
                                     (directory-file-name (file-name-directory (locate-library "lsp-mode"))))))

(defun bench-hover () (lsp-request "textDocument/hover" (lsp--text-document-position-params)))

(defun bench-define () (lsp-find-definition))

(defun bench-act (title)
  (when-let* ((action (seq-find (lambda (action) (equal (lsp:code-action-title action) title))
                                (lsp-code-actions-at-point))))
    ;; lsp-mode drops what it reads together with an answer that it waits for, such as the `applyEdit' of a command.
    (cl-letf (((symbol-function 'lsp-workspace-command-execute)
               (lambda (command arguments)
                 (lsp-request-async "workspace/executeCommand" (list :command command :arguments arguments) #'ignore))))
      (lsp-execute-code-action action))))

(defun bench-shut-down () (lsp-workspace-shutdown (car (lsp-workspaces))))

(lsp-workspace-folders-add (plist-get bench :root))
(add-hook 'bench-mode-hook #'lsp)
(find-file (plist-get bench :file))
