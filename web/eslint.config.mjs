// Run from the top of the checkout, so that it also covers tests/ and tools/.

import js from '@eslint/js';
import typescript from 'typescript-eslint';

import { web } from './scripts/vite_shared.mjs';

export default typescript.config(
  { ignores: ['build/', 'build-*/', '**/node_modules/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    files: ['web/src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: 'tsconfig.json', tsconfigRootDir: web } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      // Names from a dump must stay text.
      'no-restricted-syntax': [
        'error',
        "JSXAttribute[name.name='dangerouslySetInnerHTML']",
        "AssignmentExpression[left.property.name='innerHTML']",
      ],
    },
  },
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', ignoreRestSiblings: true },
      ],
    },
  },
  { files: ['tests/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
